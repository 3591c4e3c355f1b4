# install_in PYTHON ARGS...: pip's install, for that interpreter's environment.
# $CENSUS_UV names a uv to do it, which is ten times as quick but does not read pip's settings.
install_in() {
  local python=$1
  shift
  if [ -n "${CENSUS_UV:-}" ]; then
    "$CENSUS_UV" pip install --quiet --python "$python" "$@"
  else
    "$python" -m pip install "$@"
  fi
}
