"""The `glimt` command, and `python -m glimt`."""

import sys


def main() -> None:
    try:
        from glimt.cli.main import main as run_command
    except KeyboardInterrupt:
        sys.exit(130)
    run_command()


if __name__ == "__main__":
    main()
