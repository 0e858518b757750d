# All that the tests add to the stack: the traps, and a scratch disk small enough to fill.
services:
  worker:
    environment:
      GATES: /gates
    volumes:
      - ./traps/sitecustomize.py:/app/sitecustomize.py:ro
      - ./gates:/gates

volumes:
  scratch:
    driver_opts: {type: tmpfs, device: tmpfs, o: "size=64m,uid=10001"}
