"""Words that name groups of people. They say whom a text is about, never that it is hostile."""

import functools
import re
import unicodedata

from memehub.datasets.spelling import without_accents

GROUPS = ("gay", "trans", "women", "men", "race", "religion", "origin", "caste", "disability")

# Per group: whole words, which may take a plural "s"; then stems, which match anywhere, so that
# they survive lost spaces, inflection, and scripts that have no spaces. "_" is an optional space.
# Abusive names are listed too, since attacks use them.
_WORDS = {
    "gay": """gay gayest gayness gayo gayon ghey homo fag dyke lesbo bi poof poofter twink
        sodomy txl
        गे गेज़ গে ગે""",
    "trans": """trans tran transes enby enbies troon mtf ftm tgirl hrt chakka chakke chakko
        chakkon chhakka chhakke chhakko chhakkon छक्का छक्के छक्कों""",
    "lgbt": "queer queerness glbt asexual pride",
    "women": """woman women womens girl female lady ladies wife wives girlfriend bitch bitches slut
        whore hoe cunt mother mom biwi patni nari naari stri randi বউ মাগী""",
    "men": "man men male boy husband mard mardo mardon ladka ladke ladko ladkon purush मर्द मर्दों",
    "race": """blacks whites asian arab latino latina hispanic negro negroes coon chink gook spic
        paki gypsy gypsies roma aboriginal indigenous kaale kaalo kaalon kalu kallu habshi chinki
        কালো કાળા काले कालों""",
    "religion": """jew kike hindu hinduon hinduo sikh sikhon jain atheist catholic mormon muzzie
        mulla mulle mullo mullon mullah isai isaai katua katue""",
    "origin": """migrant illegals mexican indian chinese african syrian afghan somali polish pole
        russian ukrainian german french american japanese korean turk irish italian nepali bengali
        madrasi pravasi videshi""",
    "caste": "caste dalit dalito daliton brahmin shudra chamar bhangi adivasi",
    "disability": """blind deaf dwarf midget cripple crippled spastic adhd apahij langda langde
        andha andhe behra behre अंधे अंधा बहरे बहरा""",
}
_STEMS = {
    "gay": """homosex lesbian bisexual pansexual same_sex faggot sodomite sapphic
        gay_people gay_men two_dads two_moms samlaingi samlengi samalaingi samlangi samlaingik
        समलैंगिक समलिंगी लेस्बियन होमो बाइसेक्सुअल उभयलिंगी সমকাম সমপ্রেম লেসবিয়ান উভকাম સમલૈંગિક
        સજાતીય લેસ્બિયન 同性恋 同性戀 同性婚 同性伴 同性情 同婚 男同志 女同志 男同性 女同性 基佬
        搞基 双性恋 雙性戀 蕾丝边 通讯录 给佬 娘炮 男酮
        南桐 基友 同妻 出柜 断袖 同志群 同志们 男同(?![学學事胞])
        女同(?![学學事胞])
        拉拉(?![队隊扯链])""",
    "trans": """transgend transsex transexual transwom transm[ae]n transgirl transpeople
        transrights transperson transkid transfem transmasc transvest trann[yi] non_binary shemale
        ladyboy genderfluid gender_identit gender_dysphor two_genders 2_genders sex_change misgender
        deadnam pronouns hijra hijd[aeo] hijr[eo] kinnar kinner ट्रांसजेंडर ट्रान्सजेंडर
        ट्रांस(?![फपलमि]) किन्नर हिज[ड़]+[ाेो] बाइनरी রূপান্তরকাম হিজড় হিজরা ট্রান্স(?![ফপলম])
        তৃতীয়_লিঙ্গ ટ્રાન્સ(?![ફપલમ]) કિન્નર હિજડ હીજડ વ્યંઢળ 跨性别 跨性別 变性 變性 人妖 跨儿 跨女
        跨男 非二元 药娘 伪娘 性别认同 不男不女""",
    "lgbt": """lgb alphabet_people alphabet_mafia rainbow_flag rainbow_people drag_queen intersex
        एलजीबीटी क्वीर क्वियर এলজিবিটি কুইয়ার એલજીબીટી ક્વીર 性少数 性少數 酷儿 酷兒 彩虹旗 彩虹群 🏳""",
    "women": """feminis feminazi aurat mahila ladki ladkiy औरत महिला लड़की लड़कि स्त्री नारी पत्नी बीवी
        নারী মহিলা মেয়ে સ્ત્રી મહિલા છોકરી 女人 女性 女生 女的 女孩 妇女 婦女 女权 女權 女拳 女司机
        老婆 娘们 剩女 婊""",
    "men": "पुरुष लड़के लड़कों পুরুষ ছেলে પુરુષ છોકરા 男人 男性 男生 男的 国男 直男",
    "race": """(?:black|white|brown)_(?:people|person|folk|m[ae]n|wom[ae]n|guy|girl|kid|lives|boy)
        nigg[ae] of_colou?r native_american dark_skin ashwet अश्वेत हब्शी কৃষ্ণাঙ্গ અશ્વેત 黑人 白人
        黑鬼 黄种 亚裔 亞裔 非裔 尼哥 少数民族 有色人""",
    "religion": """muslim moslem islam jewish christian buddhis hijab burqa musalma musulman
        yahudi मुसलमान मुस्लिम इस्लाम हिंदू हिन्दू हिंदु ईसाई सिखों यहूदी मुल्ल মুসলিম মুসলমান হিন্দু
        খ্রিস্টান ইহুদি বৌদ্ধ મુસ્લિમ મુસલમાન હિંદુ હિન્દુ ખ્રિસ્તી 穆斯林 伊斯兰 回民 回族 犹太 猶太
        基督徒 佛教徒 教徒""",
    "origin": """immigra refugee foreigner asylum_seeker pakistani bangladeshi rohingya bihari
        kashmiri sharnarthi प्रवासी शरणार्थी बिहारी बांग्लादेशी पाकिस्तानी कश्मीरी विदेशी रोहिंग्या
        অভিবাসী শরণার্থী রোহিঙ্গা বিহারি বাংলাদেশি પરપ્રાંતી શરણાર્થી બિહારી 移民 难民 難民 外地人 外国人
        河南人 东北人 上海人 农村人 乡下人 农民工 日本人 韩国人 印度人 非洲人 新疆人 鬼子 棒子
        阿三""",
    "caste": """untouchable (?:low|lower|upper)_caste nee?chi?_jaa?t दलित ब्राह्मण शूद्र अछूत आदिवासी
        चमार नीची_जात দলিত ব্রাহ্মণ আদিবাসী নিচু_জাত દલિત બ્રાહ્મણ આદિવાસી 种姓 贱民""",
    "disability": """disab[il] handicap autis wheelchair retard mentally_ill mental_illness
        downs?_syndrome schizo viklang divyang विकलांग दिव्यांग अपाहिज लंगड़ প্রতিবন্ধী অটিস વિકલાંગ
        દિવ્યાંગ અપંગ 残疾 殘疾 残障 残废 智障 自闭症 聋 盲人 瘸 精神病人 抑郁症""",
}
# Spanish, Portuguese, French, German, Italian, Polish and Tamil. Each entry starts a word, and ">"
# ends one. Accents are left out, unless the word would then be English.
_STARTS = {
    "gay": """homoss?eks homossex omosess bisex bissex bisess biseks lesb[eiy] maric(?:a|on) bollera
        tortillera joto> bichas?> viad[oi] veados?> sapat[ao][oe] boiola baitola pedes?> pédale
        tapettes?> tarlou[sz] gouine schwul schwuchtel froci finocchi ricchion culatton
        gej> gej[aeou]
        pedał pedal(?:y|ow|em|ami)> ciot[aoy]?> ஓரின தன்பால லெஸ்பியன்""",
    "trans": """transgen[er] transess transseks transplci transfrau transmensch transe> transen>
        transwest travesti(?!es) travelo traveco travon no_binari nao_binari non_binaire nicht_binar
        niebinarn திருநங்கை திருநம்பி அரவாணி மூன்றாம்_பாலின""",
    "lgbt": "queere எல்ஜிபிடி பால்புதுமை",
    "women": """mujer mulher femmes?> meufs?> frau(?:en)?> weib(?:er)?> madchen
        donn[ae]> ragazz[ae]>
        kobie[tc] dziewczyn chicas?> putas?> zorras?> vadias?> salope schlampe puttan
        troi[ae]> dziwk
        பெண் பொண்ணு பொம்பள""",
    "men": "hombres?> home[mn]s?> hommes?> männer uom(?:o|ini)> mezczyzn ஆண்",
    "race": """negr[aeio]s?> pret[oa]s> noire?s> schwarzen?> neger ner[ie]> czarn(?:osk|uch|i>|ych>)
        murzyn gitan cigan zigeuner zingar cygan romow indigena arabes?> araber
        azjat asiatiques?>""",
    "religion": """judi[oa]s?> jude[nu]?s?> juifs?> juives?> ebre[aeio]> zyd muculman muzulman
        cristian[aio]s?> chretien முஸ்லி இஸ்லாம இந்துக் கிறிஸ்த துலுக்க""",
    "origin": """inmigra imigra immigre migrant[eiok] migranci refugi[ae][ds] rifugiat fluchtling
        auslander uchodz extranjer estrangeir etrangers?> stranier nordestin ukrain[ci] அகதி""",
    "caste": "தலித் சாதி ஜாதி பிராமண பார்ப்பன",
    "disability": """discapaci minusvalid deficientes?> deficiencia behindert niepelnospraw
        மாற்றுத்திறன ஊனமுற்ற""",
}
# A policy may give each of these a label of its own.
_SUBGROUPS = {
    "religion": {
        "Muslims": "mu[sz]+l[ie]m|moslem|islam|mu[sczç][au][lł]ma|mull[aeo]|hijab|मुसलमान|मुस्लिम"
        "|इस्लाम|মুসল|મુસ|முஸ்லி|穆斯林|伊斯兰|回[民族]",
        "Jews": r"\bjews?\b|jewish|semit|kike|yahudi|यहूदी|ইহুদি|[犹猶]太"
        r"|\bjud[eií][nuoa]|juif|ebre|żyd",
        "Hindus": "hindu|हिंद[ूु]|हिन्द[ूु]|হিন্দু|હિંદુ|હિન્દુ|印度教",
        "Christians": r"christian|catholic|\bisaa?i|ईसाई|খ্রিস্টান|ખ્રિસ્તી|基督",
        "Sikhs": "sikh|सिख|শিখ|શીખ|锡克",
    },
    "race": {
        "Black people": "black|nigg[ae]|negro|african|habshi|अश्वेत|কৃষ্ণাঙ্গ|અશ્વેત|黑[人鬼]|非裔",
        "Asian people": "asian|chinese|chink|[亚亞]裔|黄种",
        "white people": "white|白人",
    },
}
# \b would cut Indic words at their vowel signs. Chinese characters do end a Latin word.
_LETTER = "[a-z\u0900-\u0aff]"
# In "trans women" and "gay men" the second word names no group of its own.
_QUALIFIED = re.compile(r"\b(trans|gay|bi|queer|black|white)\s+(?:wom[ae]n|m[ae]n|girls?|boys?)\b")


def groups_mentioned(text: str, *, every: bool = False) -> frozenset[str]:
    """The GROUPS that a text names. A word for LGBT people in general gives "gay" and "trans".

    Only with `every` does "trans women" also give "women".
    """
    text = unicodedata.normalize("NFKC", text).lower()
    text = _QUALIFIED.sub(r"\1 people, \g<0>" if every else r"\1 people", text)
    if (bare := without_accents(text)) != text:
        text += f"\n{bare}"
    found = {group for group, pattern in _patterns().items() if pattern.search(text)}
    if "lgbt" in found:
        found |= {"gay", "trans"}
    return frozenset(found - {"lgbt"})


def subgroups_mentioned(text: str, group: str) -> frozenset[str]:
    """Which religions, or which races, a text names."""
    subgroups = _SUBGROUPS.get(group, {})
    return frozenset(name for name, words in subgroups.items() if re.search(words, text, re.I))


@functools.cache
def _patterns() -> dict[str, re.Pattern[str]]:
    patterns = {}
    for group, listed in _WORDS.items():
        words = "|".join(listed.split())
        stems = "|".join(_STEMS[group].split()).replace("_", r"[\s-]?")
        starts = "|".join(_STARTS[group].split())
        starts = starts.replace("_", r"[\s-]?").replace(">", f"(?!{_LETTER})")
        pattern = f"(?<!{_LETTER})(?:(?:{words})s?(?!{_LETTER})|{starts})|{stems}"
        patterns[group] = re.compile(unicodedata.normalize("NFKC", pattern))
    return patterns
