"""`python -m mibook` is the `mibook` command."""

from .workbook.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
