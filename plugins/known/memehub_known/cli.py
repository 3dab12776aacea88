"""The command memehub-pdq."""

from __future__ import annotations

from typing import Any

import click

import memehub
from memehub_known.export import write_pdq_list


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@click.argument("source")
@click.option("-o", "--output", required=True, metavar="FILE", help="The list to write.")
@click.option("--policy", metavar="POLICY", help="Take the harmless labels from this policy.")
@click.option("--model", metavar="FOLDER", help="Take the harmless labels from this model.")
@click.option("--benign", multiple=True, metavar="[TASK=]LABEL", help="A harmless label.")
@click.option("--all", "everything", is_flag=True, help="List the harmless memes too.")
def main(source: str, output: str, **options: Any) -> None:
    """Write the PDQ hashes of the harmful memes in SOURCE, a data set or a review database."""
    try:
        written = write_pdq_list(source, output, **options)
    except memehub.MemehubError as error:
        click.echo(f"Error: {error}", err=True)
        raise SystemExit(error.exit_code) from error
    except OSError as error:
        raise click.ClickException(f"cannot write {output}: {error.strerror}") from error
    click.echo(f"Wrote {written:,} {'hash' if written == 1 else 'hashes'} to {output}.", err=True)
