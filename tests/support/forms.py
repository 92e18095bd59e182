"""Fills in set-up's forms."""

QUIET = "# mine\ncapabilities: {machine: false}\n"
KEY = "sk-" + "9f3Kq7Lm2Xb8Rt5Vw1Zc6Hn4Jd0Yp3Sa"


async def enter(screen, text):
    """Type into the row under the cursor, in one piece."""
    await screen.press("enter")
    screen.app.focused.value = text
    await screen.press("enter")
