"""Services for a supervisor to run. A child process imports them by name."""


def leave_a_note_when_stopped(context):
    context.stopping.wait()
    (context.plan.folder / "note").touch()


def block_in_the_loop(context):
    context.alive()
    context.ready()
    context.stopping.wait()
