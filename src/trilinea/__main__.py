"""`python -m trilinea`."""

from trilinea.cli import main

if __name__ == "__main__":
    main()
