from mt_cli.cli.main import main

main()
