from .estimates import plot_curves as plot_curves
from .estimates import plot_intervals as plot_intervals
from .style import colour as colour
from .style import new_figure as new_figure
from .style import styled as styled
