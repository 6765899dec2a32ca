from triloop.cli.commands import app

app(prog_name="triloop")
