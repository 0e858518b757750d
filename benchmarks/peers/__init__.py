"""Scripts for the interpreter that has the peer scorers. They import nothing of bratscore."""
