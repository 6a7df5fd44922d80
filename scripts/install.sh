#!/bin/sh
# Installs Terra for the current user: curl -fsSL "$URL/install.sh" | TERRA_RELEASE_URL="$URL" sh
set -eu

fail() {
  echo "install.sh: $*" >&2
  exit 1
}

# All of it is in a function, so that a script cut short in the pipe does nothing.
main() {
  [ -n "${TERRA_RELEASE_URL:-}" ] || fail "Set TERRA_RELEASE_URL to the address of the folder that holds the release."
  case "$(uname -s) $(uname -m)" in
    "Linux x86_64") target=linux-x64 ;;
    "Linux aarch64" | "Linux arm64") target=linux-arm64 ;;
    "Darwin arm64") target=darwin-arm64 ;;
    "Darwin x86_64") target=darwin-x64 ;;
    *) fail "There is no build for $(uname -s) on $(uname -m). On Windows, use WSL." ;;
  esac
  archive=terra-$target.tar.xz
  folder=${TERRA_INSTALL_DIR:-$HOME/.local/bin}
  # Beside the destination, so that the last step is one rename.
  mkdir -p "$folder" && work=$(mktemp -d "$folder/.terra-install.XXXXXX") || fail "Cannot write to $folder. Set TERRA_INSTALL_DIR."
  trap 'rm -rf "$work"' EXIT
  for file in SHA256SUMS "$archive"; do
    curl -fsSL -o "$work/$file" "${TERRA_RELEASE_URL%/}/$file" || fail "Could not download $file. Nothing was changed; try again."
  done
  if command -v sha256sum >/dev/null; then sum=$(sha256sum <"$work/$archive"); else sum=$(shasum -a 256 <"$work/$archive"); fi
  grep -qx "${sum%% *}  $archive" "$work/SHA256SUMS" || fail "The checksum of $archive does not match. Nothing was changed; try again."
  tar -xJf "$work/$archive" -C "$work" terra || fail "Could not unpack $archive. Install xz."
  version=$("$work/terra" --version) || fail "The binary does not run on this system. Nothing was changed."
  mv -f "$work/terra" "$folder/terra"
  echo "Installed $version as $folder/terra. Try: terra demo"

  case ":$PATH:" in *":$folder:"*) ;; *) echo "Add $folder to your PATH." ;; esac
  if [ "${target%-*}" = linux ] && ! command -v bwrap >/dev/null; then
    echo "The sandbox needs bubblewrap, which is missing. Install it, for example: sudo apt install bubblewrap"
  fi
  answer=n
  if [ -t 1 ] && (: </dev/tty) 2>/dev/null; then
    printf 'Download the embedding model, so that memory also searches by meaning? [y/N] '
    read -r answer </dev/tty || answer=n
  fi
  case $answer in
    [yY]*) "$folder/terra" model pull || true ;;
    *) echo "To let memory search by meaning: terra model pull" ;;
  esac
}

main
