"""One folder for each game. Nothing outside its folder names a game."""
