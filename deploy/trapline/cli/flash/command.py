"""The command and its options."""

from pathlib import Path
from typing import Annotated

import typer

from trapline.cli.output import warn
from trapline.shared.errors import UserError


def flash(
    trap: Annotated[
        str, typer.Argument(help="The file from `trapline enrol`, or the trap's name.")
    ],
    boot: Annotated[Path, typer.Argument(help="The card's boot partition, named bootfs.")],
    mode: Annotated[str | None, typer.Option(help="sticky, moth or duct.")] = None,
    preset: Annotated[
        str | None, typer.Option(help="The wiring: sticky-pi, mothbox-diy or mothbox-pro.")
    ] = None,
    timezone: Annotated[
        str | None, typer.Option(help="The site's; by default the one given to Imager.")
    ] = None,
    latitude: Annotated[float | None, typer.Option(help="In degrees; south is negative.")] = None,
    longitude: Annotated[float | None, typer.Option(help="In degrees; west is negative.")] = None,
    settings: Annotated[
        Path | None,
        typer.Option(help="A trap.toml to start from, all but its position."),
    ] = None,
    wifi: Annotated[str | None, typer.Option(help="A Wi-Fi network's name.")] = None,
    wifi_password: Annotated[
        str | None,
        typer.Option(envvar="TRAPLINE_WIFI_PASSWORD", help="Asked for if left out; '' for none."),
    ] = None,
    country: Annotated[
        str | None, typer.Option(help="For the radio, like FR. By default the time zone's.")
    ] = None,
) -> None:
    """Prepare a Raspberry Pi OS card, so that it boots as this trap."""
    from trapline.cli.flash.card import Card, hotspot_of
    from trapline.cli.flash.first_boot import imagers_timezone
    from trapline.cli.flash.trap_file import trap_file
    from trapline.cli.flash.wifi import Network, country_for
    from trapline.shared.sync.credentials import Credentials

    card = Card(boot)
    path = Path(trap) if Path(trap).is_file() else Path(f"{trap}.trapline.json")
    if not path.is_file():
        raise UserError(f"there is no file {trap} or {path}; `trapline enrol` writes it")
    credentials = Credentials.load(path)
    if credentials.host is not None and credentials.authority is None:
        raise UserError(
            f"{path} reaches only a server on the trap itself; enrol it again with --address HOST"
        )
    site = {"timezone": timezone, "latitude": latitude, "longitude": longitude}
    changes = {"mode": mode, "wiring.preset": preset} | {f"site.{k}": v for k, v in site.items()}
    text, chosen = trap_file(settings or card.settings_file(), changes, imagers_timezone(boot))
    place, was_anothers = chosen.site, card.trap not in (None, credentials.trap)
    if None in (latitude, longitude):
        ask = f"give {credentials.trap}'s own with --latitude and --longitude"
        if was_anothers and (card.has_booted or place.latitude is not None):
            raise UserError(f"this card may still hold the position of {card.trap}; {ask}")
        if settings is not None and place.latitude is not None:
            raise UserError(f"the position in {settings} may be another trap's; {ask}")

    country = country_for(country, card.cmdline, chosen.site.timezone)
    if wifi is not None and country is None:
        raise UserError("Wi-Fi needs to know its country: give --country or --timezone")
    if wifi is not None and wifi_password is None:
        wifi_password = typer.prompt(f"Password of {wifi}", hide_input=True, err=True)
    network = None if wifi is None else Network.of(wifi, wifi_password or "")

    card.write(credentials, text, chosen.wiring, network, country)
    if country is None:
        warn("the radio stays off, the set-up hotspot too, without --country or --timezone")
    name, password = hotspot_of(credentials)
    at = "" if place.latitude is None else f" at {place.latitude}, {place.longitude},"
    what = f"a {chosen.mode} trap{at} on {place.timezone} time"
    print(f"The card is ready for {credentials.trap}, {what}.")
    print(f"Its settings are in {boot / 'trap.toml'}, which any text editor can change.")
    print(f"Note its set-up hotspot, {name}, and the password, {password}")
    if not card.has_booted:
        print("Eject the card, and give its first boot mains power and the internet.")
