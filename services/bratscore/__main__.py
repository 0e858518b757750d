from bratscore.cli.main import main

main()
