"""One folder for each game. Outside it only `DEFAULT_GAME` names one."""

DEFAULT_GAME = "tron"
