from cmlang.cli import main

main()
