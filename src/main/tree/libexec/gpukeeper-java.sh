# shellcheck shell=sh disable=SC2034,SC2154 # The caller sets home, and reads what is set here.
# Finds the Java for the tree at $home, and says what a class archive for it must have been made of.

if [ -x "$home/runtime/bin/java" ]; then
    java=$home/runtime/bin/java
elif [ -n "${JAVA_HOME:-}" ] && [ -x "$JAVA_HOME/bin/java" ]; then
    java=$JAVA_HOME/bin/java
elif ! java=$(command -v java); then
    echo "gpukeeper: no Java found. Install Java 17 or later, or set JAVA_HOME." >&2
    exit 3
fi

# Sets the locale, and jna to the folder of this machine's native part of JNA.
prepare_launch() {
    machine=$(uname -m)
    [ "$machine" != x86_64 ] || machine=x86-64
    jna=$home/lib/native/com/sun/jna/linux-$machine
    # In the C locale Java cannot spell a path or an argument that is not ASCII.
    case ${LC_ALL:-${LC_CTYPE:-${LANG:-C}}} in C | POSIX) export LC_ALL=C.UTF-8 ;; esac
}

archive=$home/lib/classes.jsa

stamp() {
    printf '%s ' "$home"
    stat -L --printf '%s:%Y ' -- "$java" "$home"/lib/*.jar
    echo .
}

# A JVM that is handed an outdated archive runs without its own as well, which is slower than none.
archive_is_current() {
    [ -r "$archive" ] && [ -r "$archive.stamp" ] &&
        IFS= read -r made_of <"$archive.stamp" && [ "$made_of" = "$(stamp)" ]
}
