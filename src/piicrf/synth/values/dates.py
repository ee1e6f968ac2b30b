"""Dates and times. A birth date and a harmless date share their formats, so only the context tells them apart."""

from piicrf.synth.dice import Dice
from piicrf.synth.values.persona import Persona

_ISO = "{y}-{m:02}-{d:02}"


def _written(persona: Persona, year: int) -> str:
    dice = persona.dice
    month = dice.between(1, 12)
    day = dice.between(1, 28 if month == 2 else 30)
    name = persona.language_row("months")[month - 1]
    ordinal = f"{day}{'th' if 10 < day < 14 else {1: 'st', 2: 'nd', 3: 'rd'}.get(day % 10, 'th')}"
    layout = dice.pick(persona.language_row("dates"))
    return layout.format(y=year, yy=year % 100, m=month, d=day, month=name, mon=name[:3], nth=ordinal)


def year(dice: Dice) -> int:
    return dice.between(2012, 2030) if dice.chance(0.7) else dice.between(1950, 2011)


def date(persona: Persona) -> str:
    return _written(persona, year(persona.dice))


def birth_date(persona: Persona) -> str:
    dice = persona.dice
    return _written(persona, dice.between(1935, 2008) if dice.chance(0.88) else dice.between(1910, 2026))


def month(persona: Persona) -> str:
    return persona.in_language("months")


def weekday(persona: Persona) -> str:
    return persona.in_language("weekday")


def time(persona: Persona) -> str:
    dice = persona.dice
    hour, minute = dice.between(0, 23), dice.one_of(0, 15, 30, 45, dice.between(0, 59))
    if persona.language == "en" and dice.chance(0.55):
        clock = f"{hour % 12 + 1}{dice.one_of('', f':{minute:02}', f':{minute:02}')}"
        return clock + dice.one_of("am", "pm", " AM", " PM", " p.m.", " am")
    if persona.language == "fr" and dice.chance(0.6):
        return f"{hour}h{minute:02}"
    return f"{hour:02}:{minute:02}" + (f":{dice.between(0, 59):02}" if dice.chance(0.25) else "")


def timestamp(persona: Persona) -> str:
    dice = persona.dice
    day = _ISO.format(y=year(dice), m=dice.between(1, 12), d=dice.between(1, 28))
    clock = f"{dice.between(0, 23):02}:{dice.between(0, 59):02}:{dice.between(0, 59):02}"
    return dice.one_of(f"{day}T{clock}Z", f"{day} {clock}", day, dice.shape("1%########"))
