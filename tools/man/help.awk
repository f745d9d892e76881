# Turns argp's help into scdoc. For a subcommand it also keeps the usage and the prose.

function escaped(text) {
	# scdoc passes a leading dot on to troff, as a request.
	sub(/^\.+/, "", text)
	gsub(/[\\*_+]/, "\\\\&", text)
	return index("-#|[:", substr(text, 1, 1)) ? "\\" text : text
}

# Separates paragraphs, and opens and closes the literal blocks that hold examples.
function begin(kind) {
	if (kind == "example" && open == "example")
		return
	if (open == "example")
		print "```"
	if (kind != open || kind != "prose")
		print ""
	if (kind == "example")
		print "```"
	open = kind
}

BEGIN { if (subcommand) print "\n## jprof " subcommand }
/^Mandatory or optional arguments/ || /^$/ { if (open == "prose") open = ""; next }
subcommand && /^  -[hV], / { next }

/^(Usage|  or): / {
	if (subcommand) {
		begin("example")
		print substr($0, 8)
	}
	next
}

/^(  -[a-zA-Z], |      )--[a-z]/ {
	begin("option")
	match($0, /--[^ ]*/)
	names = substr($0, 1, RSTART + RLENGTH - 1)
	text = substr($0, RSTART + RLENGTH)
	sub(/^ */, "", names)
	sub(/^ */, "", text)
	# A long option has its text on the next line.
	if (text == "" && (getline text) > 0)
		sub(/^ */, "", text)
	value = ""
	if (match(names, /=/)) {
		value = "=_" escaped(substr(names, RSTART + 1)) "_"
		names = substr(names, 1, RSTART - 1)
	}
	print "*" names "*" value "\n\t" escaped(text) "."
	next
}

/^ [A-Z].*:$/ {
	begin("heading")
	print subcommand ? substr($0, 2) : "## " substr($0, 2, length($0) - 2)
	next
}

subcommand && /^  / {
	begin("example")
	gsub(/\\/, "&&")
	print substr($0, 3)
	next
}

subcommand {
	begin("prose")
	print escaped($0)
}

END { begin("") }
