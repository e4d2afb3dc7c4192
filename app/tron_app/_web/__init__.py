"""`tron play`: a local server for the page in `static`."""
