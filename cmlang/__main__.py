"""The process of the command `cm`."""

import gc


def main() -> None:
    # Nearly all of a command's objects live until it ends, so looking for garbage among them is wasted
    # time: a fifth of a small run, and half of reading a large file.
    gc.set_threshold(5_000_000)
    from cmlang.cli import command_line

    try:
        command_line()
    finally:
        gc.freeze()


if __name__ == "__main__":
    main()
