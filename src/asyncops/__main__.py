from asyncops.cli.main import main

main()
