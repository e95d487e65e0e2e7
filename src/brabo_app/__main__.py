from brabo_app.cli import main

main(prog_name="brabo")
