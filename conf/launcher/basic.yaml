# One job after another, each on all cores.
name: basic
