"""Dates and times. A birth date and a harmless date share their formats, so only the context tells them apart."""

from piicrf.synth.dice import Dice
from piicrf.synth.values.persona import Persona

_MONTHS = {
    "en": "January February March April May June July August September October November December",
    "de": "Januar Februar März April Mai Juni Juli August September Oktober November Dezember",
    "fr": "janvier février mars avril mai juin juillet août septembre octobre novembre décembre",
    "es": "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
    "nl": "januari februari maart april mei juni juli augustus september oktober november december",
    "da": "januar februar marts april maj juni juli august september oktober november december",
}
_WEEKDAYS = {
    "en": "Monday Tuesday Wednesday Thursday Friday Saturday Sunday",
    "de": "Montag Dienstag Mittwoch Donnerstag Freitag Samstag Sonntag",
    "fr": "lundi mardi mercredi jeudi vendredi samedi dimanche",
    "es": "lunes martes miércoles jueves viernes sábado domingo",
    "nl": "maandag dinsdag woensdag donderdag vrijdag zaterdag zondag",
    "da": "mandag tirsdag onsdag torsdag fredag lørdag søndag",
}
_ISO = "{y}-{m:02}-{d:02}"
_FORMATS = {
    "en": (_ISO, _ISO, _ISO, _ISO, "{m:02}/{d:02}/{y}", "{m:02}/{d:02}/{y}", "{m}/{d}/{y}", "{d:02}/{m:02}/{y}",
           "{m}/{d}/{yy:02}", "{d:02}.{m:02}.{y}", "{d:02}-{m:02}-{y}", "{y}/{m:02}/{d:02}", "{month} {d}, {y}",
           "{month} {d}, {y}", "{month} {d:02}, {y}", "{d} {month} {y}", "{month} {nth}, {y}", "{nth} {month} {y}",
           "{nth} of {month} {y}", "{mon} {d}, {y}", "{d:02}-{mon}-{y}", "{d} {mon} {y}", "{month} {nth}"),
    "de": (_ISO, "{d:02}.{m:02}.{y}", "{d:02}.{m:02}.{y}", "{d}.{m}.{yy:02}", "{d}. {month} {y}"),
    "fr": (_ISO, "{d:02}/{m:02}/{y}", "{d:02}/{m:02}/{y}", "{d:02}.{m:02}.{y}", "{d} {month} {y}", "{d} {month} {y}"),
    "es": (_ISO, "{d:02}/{m:02}/{y}", "{d}-{m}-{y}", "{d} de {month} de {y}"),
    "nl": (_ISO, "{d:02}-{m:02}-{y}", "{d}/{m}/{y}", "{d} {month} {y}"),
    "da": (_ISO, "{d:02}.{m:02}.{y}", "{d:02}-{m:02}-{y}", "{d}. {month} {y}"),
}  # fmt: skip


def _months(language: str) -> list[str]:
    return _MONTHS.get(language, _MONTHS["en"]).split()


def _written(persona: Persona, year: int) -> str:
    dice = persona.dice
    month = dice.between(1, 12)
    day = dice.between(1, 28 if month == 2 else 30)
    name = _months(persona.language)[month - 1]
    ordinal = f"{day}{'th' if 10 < day < 14 else {1: 'st', 2: 'nd', 3: 'rd'}.get(day % 10, 'th')}"
    layout = dice.pick(_FORMATS.get(persona.language, _FORMATS["en"]))
    return layout.format(y=year, yy=year % 100, m=month, d=day, month=name, mon=name[:3], nth=ordinal)


def year(dice: Dice) -> int:
    return dice.between(2012, 2030) if dice.chance(0.7) else dice.between(1950, 2011)


def date(persona: Persona) -> str:
    return _written(persona, year(persona.dice))


def birth_date(persona: Persona) -> str:
    dice = persona.dice
    return _written(persona, dice.between(1935, 2008) if dice.chance(0.88) else dice.between(1910, 2026))


def month(persona: Persona) -> str:
    return persona.dice.pick(_months(persona.language))


def weekday(persona: Persona) -> str:
    return persona.dice.pick(_WEEKDAYS.get(persona.language, _WEEKDAYS["en"]).split())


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
