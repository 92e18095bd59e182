from pathlib import Path

import click

from dshw.base import clock
from dshw_tui.demo import demo_home


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
def main(folder: Path) -> None:
    """Write the demo's sessions into FOLDER."""
    with demo_home(folder, clock.now_ms()):
        click.echo(folder)


if __name__ == "__main__":
    main()
