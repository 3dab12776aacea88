from memehub.cli import main

main(prog_name="memehub")
