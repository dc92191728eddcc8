# shellcheck shell=bash
# Shared by the scripts in this folder, which run from the root of the checkout.

# A test's job fills two cores, and its samples suffer if it shares them with another's.
pytest_workers() {
  local pairs=$(($(nproc) / 2))
  echo $((pairs < 1 ? 1 : pairs > 4 ? 4 : pairs))
}

# Prints those of the Debian packages in the given lists that are not installed: elsewhere, all of them.
missing_packages() {
  local package
  sed '/^#/d;/^$/d' "$@" | sort -u | while read -r package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || echo "$package"
  done
}

can_install_packages() { command -v apt-get >/dev/null && { ((EUID == 0)) || sudo -n true 2>/dev/null; }; }

# Installs the Debian packages named in the given lists. Elsewhere it names them and carries on.
install_packages() {
  local wanted missing package privilege=()
  mapfile -t missing < <(missing_packages "$@")
  if ! command -v apt-get >/dev/null; then
    echo "This is not Debian or Ubuntu, so nothing is installed. Sonde needs the equivalents of:" >&2
    echo "${missing[*]}" | fold -s -w 100 >&2
    return
  fi
  ((${#missing[@]})) || return 0
  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      echo "There is no sudo. If the build fails, have these installed: ${missing[*]}" >&2
      return
    fi
    privilege=(sudo)
  fi
  "${privilege[@]}" apt-get update -qq
  wanted=()
  for package in "${missing[@]}"; do
    if apt-cache show "$package" >/dev/null 2>&1; then
      wanted+=("$package")
    else
      echo "This release has no package $package; going on without it." >&2
    fi
  done
  ((${#wanted[@]})) || return 0
  echo "Installing ${wanted[*]}" >&2
  "${privilege[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${wanted[@]}"
}

# Makes build/venv/NAME from scripts/requirements/NAME.txt, unless it is up to date.
make_venv() {
  local venv=build/venv/$1 requirements=scripts/requirements/$1.txt
  cmp -s "$requirements" "$venv/requirements.txt" && return
  echo "Making the $1 environment" >&2
  python3 -m venv --clear "$venv" &&
    "$venv/bin/pip" install --quiet --disable-pip-version-check --requirement "$requirements" &&
    cp "$requirements" "$venv/requirements.txt" && return
  rm -rf "$venv"
  return 1
}
