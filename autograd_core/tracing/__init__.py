"""Running a function on stand-ins, to get its program of ops and the state that it depends on."""
