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
