"""Each module here that has an `app` adds its commands to `bratscore admin`."""
