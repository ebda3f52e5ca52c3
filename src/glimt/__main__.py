from glimt.cli.main import main

main()
