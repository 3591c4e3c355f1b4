# Sourced by scripts/census and scripts/test: makes the virtual environment, a step at a time.
# CENSUS_VENV moves it from .venv; PYTHON chooses the interpreter.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=${CENSUS_VENV:-$root/.venv}
requirements=$root/scripts/requirements
source "$root/scripts/installing.sh"

find_python() {
  local candidate
  for candidate in ${PYTHON:-python3 python3.12 python3.11}; do
    if "$candidate" -c 'import sys; sys.exit(not (3, 11) <= sys.version_info[:2] <= (3, 12))' \
      2>/dev/null; then
      echo "$candidate"
      return
    fi
  done
  echo "error: Python 3.11 or 3.12 is needed; name one with PYTHON=..." >&2
  return 2
}

# once NAME INPUT COMMAND...: run COMMAND unless it has succeeded with this INPUT before.
once() {
  local name=$1 stamp=$venv/steps/$1 state
  state=$(echo "$2" | cksum)
  shift 2
  [ "$(cat "$stamp" 2>/dev/null)" = "$state" ] && return
  echo "setting up $name in $venv" >&2
  "$@" >"$venv/setup.log" 2>&1 || { tail -n 20 "$venv/setup.log" >&2; return 2; }
  mkdir -p "$venv/steps" && echo "$state" >"$stamp"
}

install() {
  once "$1" "$(cat "$requirements/$1.txt")" install_in "$venv/bin/python" \
    -c "$requirements/library.txt" -r "$requirements/$1.txt"
}

# Wheels would shadow the libraries of a ROS that is sourced.
has_real_ros() {
  [ -n "${ROS_DISTRO:-}" ] && [ ! -e "$venv/steps/ros" ] &&
    "$venv/bin/python" -c 'import rclpy' 2>/dev/null
}

# generate_messages SET PREFIX
generate_messages() {
  install generators &&
    once "messages-$1" "$(cat "$root/scripts/messages/$1"/*/*.msg)" \
      "$venv/bin/python" "$root/scripts/build_messages.py" "$1" "$2"
}

if [ ! -x "$venv/bin/pip" ]; then
  python=$(find_python) || exit 2
  "$python" -m venv "$venv" >&2 || exit 2
fi
install library || exit 2
# Where PYTHONDONTWRITEBYTECODE is set, every process would otherwise parse the package anew.
"$venv/bin/python" -m compileall -q "$root/openral_census" >&2
once package "$root $(cat "$root/setup.py")" \
  install_in "$venv/bin/python" --no-deps --editable "$root" || exit 2
