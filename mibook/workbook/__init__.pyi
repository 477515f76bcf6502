from .config import Config as Config
from .config import read_config as read_config
from .output import Output as Output
from .prediction import predict as predict
from .runner import run as run
