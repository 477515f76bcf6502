# conda env create -f environment.yml && conda activate mibook && make figures
#
# JupyterLab, NumPy, SciPy, pandas, matplotlib, papermill, ipywidgets and the rest are listed in
# pyproject.toml, and come from the lock file made from it.
name: mibook
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - -r requirements.lock
variables:
  MIBOOK_CONDA: "1"  # Tells make to use this environment instead of .venv.
