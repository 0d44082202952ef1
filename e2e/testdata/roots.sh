# shellcheck shell=bash disable=SC2034
# Builds small roots for the differential test, in the working directory.
# LIBC is glibc or musl. The base root is /app/prog -> liba.so.1 -> libb.so.1,
# with both libraries in the default directory $D.

if [[ $LIBC == musl ]]; then
  CC=musl-gcc D=usr/lib LD=lib/ld-musl-x86_64.so.1
else
  CC=gcc D=usr/lib/x86_64-linux-gnu LD=lib64/ld-linux-x86-64.so.2
fi
SRC=$PROJECT/e2e/testdata

# Libraries to link against stay outside the root, in $LINK.
libb() { # DIR [FLAG...]
  mkdir -p "$1"
  $CC -shared -fPIC -DLIBB -Wl,-soname,libb.so.1 -o "$1/libb.so.1" "$SRC/chain.c" "${@:2}"
}
liba() { # DIR [FLAG...]
  mkdir -p "$1"
  $CC -shared -fPIC -DLIBA -Wl,-soname,liba.so.1 -o "$1/liba.so.1" "$SRC/chain.c" "$LINK/libb.so.1" "${@:2}"
}
prog() { # [FLAG...]
  $CC -DPROG -o app/prog "$SRC/chain.c" "$LINK/liba.so.1" -Wl,-rpath-link,"$LINK",--allow-shlib-undefined "$@"
}
rpath() { echo "-Wl,--disable-new-dtags,-rpath,$1"; }
runpath() { echo "-Wl,--enable-new-dtags,-rpath,$1"; }
versions() { # SCRIPT: the flag for a version script
  echo "$1" >"$LINK/versions"
  echo "-Wl,--version-script=$LINK/versions"
}
move() { mkdir -p "${*: -1}" && mv "$@"; }
put() { mkdir -p "$(dirname "$1")" && cat >"$1"; }
poke() { printf '%b' "$3" | dd of="$1" bs=1 seek="$2" conv=notrunc status=none; }
cache() { printf '%s\n' "$1" | put etc/ld.so.conf && ldconfig -r . "${@:2}"; }
script() { # TEXT: the program becomes a script, and /app/real the old program
  mv app/prog app/real
  printf '%b' "$1" >app/prog
  chmod 755 app/prog
}
glibc() {
  install -D /lib64/ld-linux-x86-64.so.2 lib64/ld-linux-x86-64.so.2
  install -D /lib/x86_64-linux-gnu/libc.so.6 usr/lib/x86_64-linux-gnu/libc.so.6
}
with_env() { install -D /usr/bin/env usr/bin/env; }
with_sh() { install -D /bin/dash bin/sh; }
text() { echo "$2" | put "$1" && chmod 755 "$1"; } # FILE LINE: a script without a #! line
foreign() { cp -L "$(find "$CACHE/roots/$1" -name libzstd.so.1)" "$2"; }

base() {
  chmod 755 .
  mkdir -p app etc opt lib "$D"
  if [[ $LIBC == musl ]]; then install "/$LD" "$LD"; else glibc; fi
  libb "$LINK" && liba "$LINK" && prog
  cp "$LINK"/lib?.so.1 "$D"
}
