from kanosa.cli import main

main()
