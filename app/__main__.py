from runplan.cli import main

main()
