from trapline.cli.main import main

main()
