from rbfhil.cli import main

main(prog_name="rbfhil")
