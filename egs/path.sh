# Source this from bash or zsh to put dtk on the PATH: . egs/path.sh
PATH=$(cd "$(dirname "${BASH_SOURCE[0]:-$0}")/../bin" >/dev/null && pwd):$PATH
export PATH
