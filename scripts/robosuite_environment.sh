# Sourced by scripts/test after environment.sh: makes $venv/robosuite, where the exporter is tested.
# It holds only robosuite, MetaWorld and an older MuJoCo, and finds every other package in $venv.

make_robosuite_environment() {
  local python=$venv/robosuite/bin/python
  local packages='import sysconfig; print(sysconfig.get_path("purelib"))'
  "$venv/bin/python" -m venv --clear "$venv/robosuite" &&
    install_in "$python" --no-deps -r "$requirements/robosuite.txt" &&
    { echo "$root" && "$venv/bin/python" -c "$packages"; } >"$("$python" -c "$packages")/census.pth"
}

once robosuite "$root $(cat "$requirements/robosuite.txt")" make_robosuite_environment || exit 2
