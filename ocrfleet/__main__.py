from ocrfleet.cli.main import main

main()
