"""`python -m onert_core` is the `onert-core` command."""

from onert_core.cli import main

if __name__ == "__main__":
    main()
