#!/usr/bin/env bash
# Gather openly licensed fonts and word lists into a folder: gather.sh FOLDER
# Needs Debian, npm, and: tesseract-ocr-{hin,ben,guj,eng} fonts-{deva,beng,gujr,sil-annapurna}
set -euo pipefail
mkdir -p "$1"/{words,held-out/{deva,beng,gujr},fonts/{deva,beng,gujr,latin,han,other}}
cd "$1"

fetch() { # folder, subset, families
  for family in $3; do
    [ -d "packs/$family" ] || {
      mkdir -p "packs/$family"
      (cd "packs/$family" && tar xzf "$(npm pack --silent "@fontsource/$family")") || continue
    }
    for style in 400-normal 700-normal ${4:-}; do
      cp "packs/$family/package/files/$family-$2-$style.woff" "$1" 2>/dev/null || true
    done
  done
}

weights="300-normal 500-normal 600-normal 800-normal 900-normal"
fetch fonts/deva devanagari "noto-sans-devanagari noto-serif-devanagari mukta hind poppins baloo-2
  rajdhani teko khand anek-devanagari kalam yatra-one rozha-one martel martel-sans eczar karma halant
  palanquin palanquin-dark sarala yantramanav biryani khula amita arya kurale sura vesper-libre
  tiro-devanagari-hindi gotu jaldi pragati-narrow ranga sumana glegoo kadwa amiko dekko tillana
  ibm-plex-sans-devanagari inknut-antiqua rhodium-libre sarpanch" "700-normal 800-normal"
fetch fonts/beng bengali "noto-sans-bengali noto-serif-bengali anek-bangla baloo-da-2 galada atma
  tiro-bangla" "$weights"
fetch fonts/gujr gujarati "noto-sans-gujarati noto-serif-gujarati anek-gujarati baloo-bhai-2 rasa
  shrikhand mogra mukta-vaani" "$weights"
fetch fonts/latin latin "anton oswald roboto open-sans arimo tinos montserrat bangers comic-neue
  league-gothic lobster merriweather poppins caveat courier-prime archivo-black" "700-italic"
fetch fonts/han chinese-simplified "noto-sans-sc zcool-kuaile"
fetch fonts/other korean "gothic-a1 jua"
fetch fonts/other cyrillic "roboto oswald tinos"
for script in arabic hebrew thai tamil telugu kannada malayalam gurmukhi oriya sinhala myanmar \
  khmer georgian armenian ethiopic; do
  fetch fonts/other $script "noto-sans-$script noto-serif-$script"
done
fetch fonts/other arabic "noto-naskh-arabic noto-nastaliq-urdu cairo"
fetch fonts/other gurmukhi "mukta-mahee baloo-paaji-2"

# Never trained on, so that the benchmark's synthetic memes show unseen fonts.
fetch held-out/deva devanagari "laila cambay" "$weights"
fetch held-out/beng bengali "hind-siliguri mina" "$weights"
fetch held-out/gujr gujarati "hind-vadodara farsan" "$weights"

for pair in hi:deva bn:beng gu:gujr; do
  fc-list ":lang=${pair%:*}" -f '%{file}\n' | grep -v -i -E 'noto|rasa|free|mitra' | xargs cp -t "fonts/${pair#*:}"
done
for pair in hin:deva ben:beng guj:gujr eng:latin; do
  combine_tessdata -u /usr/share/tesseract-ocr/5/tessdata/"${pair%:*}".traineddata packs/t. >/dev/null
  dawg2wordlist packs/t.lstm-unicharset packs/t.lstm-word-dawg "words/${pair#*:}.txt"
done
rm -r packs
