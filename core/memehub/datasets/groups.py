"""Words that name groups of people. They say whom a text is about, never that it is hostile."""

import functools
import re
import unicodedata

GROUPS = ("gay", "trans", "women", "men", "race", "religion", "origin", "caste", "disability")

# Per group: whole words, which may take a plural "s"; then stems, which match anywhere, so that
# they survive lost spaces, inflection, and scripts that have no spaces. "_" is an optional space.
# Abusive names are listed too, since attacks use them.
_WORDS = {
    "gay": """gay gayest gayness gayo gayon ghey homo fag dyke lesbo bi poof poofter twink sodomy
        गे गेज़ গে ગે""",
    "trans": """trans tran transes enby enbies troon mtf ftm tgirl hrt terf chakka chakke chakko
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
    "gay": """homosex homophob lesbian bisexual biphob pansexual same_sex faggot sodomite sapphic
        gay_people gay_men two_dads two_moms samlaingi samlengi samalaingi samlangi samlaingik
        समलैंगिक समलिंगी लेस्बियन होमो बाइसेक्सुअल उभयलिंगी সমকাম সমপ্রেম লেসবিয়ান উভকাম સમલૈંગિક
        સજાતીય લેસ્બિયન 同性恋 同性戀 同性婚 同性伴 同性情 同婚 男同志 女同志 男同性 女同性 基佬
        搞基 双性恋 雙性戀 蕾丝边 通讯录 恐同 给佬 同志群 同志们 男同(?![学學事胞])
        女同(?![学學事胞])
        拉拉(?![队隊扯链])""",
    "trans": """transgend transsex transexual transphob transwom transm[ae]n transgirl transpeople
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
# A policy may protect these by name, and then hate of their neighbours is another matter.
_SUBGROUPS = {
    "religion": [
        "mu[sz]+l[ie]m|moslem|islam|musalma|mull[aeo]|hijab|मुसलमान|मुस्लिम|इस्लाम|মুসল|મુસ|穆斯林|伊斯兰|回[民族]",
        r"\bjews?\b|jewish|semit|kike|yahudi|यहूदी|ইহুদি|[犹猶]太",
        "hindu|हिंद[ूु]|हिन्द[ूु]|হিন্দু|હિંદુ|હિન્દુ|印度教",
        r"christian|catholic|\bisaa?i|ईसाई|খ্রিস্টান|ખ્રિસ્તી|基督",
        "sikh|सिख|শিখ|શીખ|锡克",
    ],
    "race": [
        "black|nigg[ae]|negro|african|habshi|अश्वेत|কৃষ্ণাঙ্গ|અશ્વેત|黑[人鬼]|非裔",
        "asian|chinese|chink|[亚亞]裔|黄种",
        "white|白人",
    ],
}
# \b would cut Indic words at their vowel signs. Chinese characters do end a Latin word.
_LETTER = "[a-z\u0900-\u0aff]"
# In "trans women" and "gay men" the second word names no group of its own.
_QUALIFIED = re.compile(r"\b(trans|gay|bi|queer|black|white)\s+(?:wom[ae]n|m[ae]n|girls?|boys?)\b")


def groups_mentioned(text: str) -> frozenset[str]:
    """The GROUPS that a text names. A word for LGBT people in general gives "gay" and "trans"."""
    text = _QUALIFIED.sub(r"\1 people", unicodedata.normalize("NFKC", text).lower())
    found = {group for group, pattern in _patterns().items() if pattern.search(text)}
    if "lgbt" in found:
        found |= {"gay", "trans"}
    return frozenset(found - {"lgbt"})


def subgroups_mentioned(text: str, group: str) -> frozenset[str]:
    """Which religions, or which races, a text names. The values are only for comparing."""
    return frozenset(names for names in _SUBGROUPS.get(group, []) if re.search(names, text, re.I))


@functools.cache
def _patterns() -> dict[str, re.Pattern[str]]:
    patterns = {}
    for group, listed in _WORDS.items():
        words = "|".join(listed.split())
        stems = "|".join(_STEMS[group].split()).replace("_", r"[\s-]?")
        pattern = f"(?<!{_LETTER})(?:{words})s?(?!{_LETTER})|{stems}"
        patterns[group] = re.compile(unicodedata.normalize("NFKC", pattern))
    return patterns
