"""Each module here adds the commands of its `app` to `bratscore`.

`--help` imports them all, so they import the numeric stack and the server inside their functions.
"""
