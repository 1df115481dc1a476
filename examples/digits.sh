#!/bin/sh
# Connected digits with whole-word models: the classic HTK exercise.
#
#     sh digits.sh TRAIN.csv TEST.csv WORK
#
# Each manifest starts with the columns audio,text. Recordings that are not WAV are converted
# with sox. It runs alike under HTK and, after `kanosa htk link`, under Kanosa.
set -eu
[ $# = 3 ] || { echo "usage: sh digits.sh TRAIN.csv TEST.csv WORK" >&2; exit 2; }
whole() { echo "$(cd "$(dirname "$1")" && pwd)/$(basename "$1")"; }
train=$(whole "$1")
test=$(whole "$2")
mkdir -p "$3/features" "$3/hmm"
cd "$3"

echo "Labels and lists of files"
prepare() { # A manifest, and the name of its part.
    tr -d '\r' <"$1" | awk -F, -v part="$2" -v folder="$(dirname "$1")" '
        BEGIN { print "#!MLF!#" >(part ".mlf") }
        NR > 1 && NF > 1 {
            name = part NR; audio = ($1 ~ /^\//) ? $1 : folder "/" $1
            if (audio !~ /\.wav$/) { print audio "\nfeatures/" name ".wav"; audio = "features/" name ".wav" }
            print "\"" audio "\" features/" name ".mfc" >(part "-code.scp")
            print "features/" name ".mfc" >(part ".scp")
            print "\"*/" name ".lab\"" >(part ".mlf")
            count = split($2, words, " ")
            for (i = 1; i <= count; i++) print words[i] >(part ".mlf")
            print "." >(part ".mlf")
        }' | while read -r source && read -r target; do sox "$source" -b 16 "$target"; done
}
prepare "$train" train
prepare "$test" test
grep -v '^["#.]' train.mlf | LC_ALL=C sort -u >words

echo "Grammar and dictionary"
echo "\$digit = $(paste -s -d '|' words); ( sil < \$digit > sil )" >grammar
HParse grammar network
{ awk '{ print $1, $1 }' words; echo "sil [] sil"; } | LC_ALL=C sort >source.dict
printf 'AS sp\nMP sil sil sp\n' >global.ded
HDMan -i -n models dict source.dict
grep -v '^sp$' models >models-without-sp
printf 'EX\nIS sil sil\n' >with-sp.led
printf 'EX\nIS sil sil\nDE sp\n' >without-sp.led
HLEd -l '*' -d dict -i with-sp.mlf with-sp.led train.mlf
HLEd -l '*' -d dict -i without-sp.mlf without-sp.led train.mlf

echo "Features"
cat >code.cfg <<END
SOURCEFORMAT = WAV
TARGETKIND = MFCC_0_D_A
TARGETRATE = 100000.0
WINDOWSIZE = 250000.0
NUMCHANS = 26
END
HCopy -C code.cfg -S train-code.scp
HCopy -C code.cfg -S test-code.scp

echo "Flat start"
model() { # A name and a number of states, each of which gets the Gaussian on standard input.
    awk -v name="$1" -v n="$2" '{ gaussian = gaussian $0 "\n" } END {
        print "~h \"" name "\"\n<BEGINHMM>\n<NUMSTATES> " n + 2
        for (i = 2; i <= n + 1; i++) printf "<STATE> %d\n%s", i, gaussian
        print "<TRANSP> " n + 2
        for (i = 1; i <= n + 2; i++) {
            for (j = 1; j <= n + 2; j++)
                printf " %s", (i == 1 ? j == 2 : i > n + 1 ? 0 : j == i ? 0.6 : j == i + 1 ? 0.4 : 0)
            print ""
        }
        print "<ENDHMM>" }'
}
options="~o <VECSIZE> 39 <MFCC_0_D_A>"
vector() { echo "$1 39"; awk -v value="$2" 'BEGIN { for (i = 0; i < 39; i++) printf " %s", value; print "" }'; }
{ echo "$options"; { vector "<MEAN>" 0.0; vector "<VARIANCE>" 1.0; } | model proto 8; } >proto
HCompV -f 0.01 -m -S train.scp -M hmm proto
sed -n '/<MEAN>/,/<GCONST>/p' hmm/proto | head -n 4 >gaussian
{
    echo "$options"
    cat hmm/vFloors
    while read -r word; do model "$word" 8 <gaussian; done <words
    model sil 3 <gaussian
} >hmm/all.mmf

reestimate() { # So many passes, with these labels and models.
    for _ in $(seq "$1"); do
        HERest -t 250 150 1000 -I "$2" -S train.scp -H hmm/all.mmf -M hmm "$3"
    done
}
reestimate 4 without-sp.mlf models-without-sp

echo "A short pause, tied to the middle of sil"
model sp 1 <gaussian >>hmm/all.mmf
cat >pause.hed <<END
AT 2 4 0.2 {sil.transP}
AT 4 2 0.2 {sil.transP}
AT 1 3 0.3 {sp.transP}
TI pause {sil.state[3],sp.state[2]}
END
HHEd -H hmm/all.mmf -M hmm pause.hed models
reestimate 4 with-sp.mlf models

for gaussians in 2 4 8; do
    echo "$gaussians Gaussians a state"
    echo "MU $gaussians {*.state[2-9].mix}" >split.hed
    HHEd -H hmm/all.mmf -M hmm split.hed models
    reestimate 4 with-sp.mlf models
done

echo "Recognition"
HVite -H hmm/all.mmf -S test.scp -l '*' -i heard.mlf -w network -p -80 dict models
HResults -I test.mlf words heard.mlf
