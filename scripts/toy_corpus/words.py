"""Word lists, grouped so that every combination the patterns form makes sense."""

from typing import NamedTuple


class Phrase(NamedTuple):
    en: str
    zh: str

    @property
    def is_third_singular(self) -> bool:
        return self.en not in ("I", "you", "we", "they")

    @property
    def be(self) -> str:
        return "is" if self.is_third_singular else "am" if self.en == "I" else "are"

    @property
    def do(self) -> str:
        return "does" if self.is_third_singular else "do"

    @property
    def have(self) -> str:
        return "has" if self.is_third_singular else "have"

    @property
    def indefinite(self) -> str:
        return f"{'an' if self.en[0] in 'aeiou' else 'a'} {self.en}"

    @property
    def plural(self) -> str:
        return self.en + ("es" if self.en.endswith("ch") else "s")

    def present(self, verb_phrase: str) -> str:
        """Make a verb phrase agree with this phrase as its subject."""
        verb, space, rest = verb_phrase.partition(" ")
        if not self.is_third_singular:
            return verb_phrase
        if verb in ("fly", "study"):
            return f"{verb[:-1]}ies{space}{rest}"
        return f"{verb}{'es' if verb.endswith(('ch', 'sh', 'o')) else 's'}{space}{rest}"


def phrases(table: str) -> list[Phrase]:
    """Parse comma-separated entries, each some English words and then one Chinese word."""
    return [Phrase(*entry.strip().rsplit(" ", 1)) for entry in table.split(",")]


def the(nouns: list[Phrase]) -> list[Phrase]:
    return [Phrase(f"the {noun.en}", noun.zh) for noun in nouns]


PRONOUNS = phrases("I 我, you 你, he 他, she 她, we 我们, they 他们")
NAMES = phrases("Tom 汤姆, Mary 玛丽, Anna 安娜, David 大卫, Peter 彼得, Lucy 露西")
RELATIVES = phrases("""my father 我爸爸, my mother 我妈妈, my friend 我的朋友, your father 你爸爸,
    your mother 你妈妈, his son 他儿子, her daughter 她女儿, his wife 他妻子, her husband 她丈夫""")
JOBS = phrases("teacher 老师, student 学生, doctor 医生, nurse 护士, driver 司机, worker 工人, farmer 农民")
CHILDREN = phrases("boy 男孩, girl 女孩, child 孩子")
PEOPLE = PRONOUNS + NAMES + RELATIVES
# One rarely states, or asks about, facts that only the listener, or the speaker, would know.
TOLD_ABOUT = [person for person in PEOPLE if not person.en.startswith("you")]
ASKED_ABOUT = [person for person in PEOPLE if person.en not in ("I", "we") and person.en[:3] != "my "]

PETS = phrases("dog 狗, cat 猫, rabbit 兔子")
LAND_ANIMALS = PETS + phrases("""horse 马, tiger 老虎, lion 狮子, monkey 猴子, bear 熊, pig 猪, sheep 羊,
    cow 牛, wolf 狼, fox 狐狸, mouse 老鼠, elephant 大象, panda 熊猫""")
SWIMMERS = phrases("dog 狗, fish 鱼, duck 鸭子, tiger 老虎, bear 熊")
JUMPERS = PETS + phrases("horse 马, monkey 猴子, tiger 老虎, fox 狐狸")
VEHICLES = phrases("car 汽车, train 火车, bus 公交车")

SPEED = phrases("fast 快, slowly 慢")
WELL = phrases("well 好")
HIGH = phrases("high 高")
EARLY_OR_LATE = phrases("early 早, late 晚")
_HUMANS = PEOPLE + the(CHILDREN + JOBS)
# Subjects, verbs and the adverbs that suit them.
MANNERS = [
    (the(LAND_ANIMALS) + _HUMANS, phrases("run 跑, walk 走, eat 吃"), SPEED),
    (the(SWIMMERS) + _HUMANS, phrases("swim 游"), SPEED),
    (the(JUMPERS + CHILDREN) + NAMES, phrases("jump 跳"), HIGH),
    (the(PETS + CHILDREN + phrases("tree 树, pig 猪")), phrases("grow 长"), SPEED),
    (the(PETS[:1] + CHILDREN) + PRONOUNS, phrases("learn 学"), SPEED),
    (the(PETS[:2] + CHILDREN) + PRONOUNS, phrases("sleep 睡"), WELL),
    (the(PETS[:1]) + PEOPLE, phrases("get up 起"), EARLY_OR_LATE),
    (the(phrases("bird 鸟, plane 飞机")), phrases("fly 飞"), SPEED + HIGH),
    (the(VEHICLES), phrases("go 开"), SPEED),
    (PEOPLE + the(CHILDREN), phrases("sing 唱, draw 画, write 写"), WELL),
    (PRONOUNS + NAMES + the(JOBS[:2]), phrases("speak 说, read 读, write 写"), SPEED),
    (PRONOUNS + NAMES + the(phrases("driver 司机")), phrases("drive 开"), SPEED),
]

_SIZE = "big 大, small 小"
_PRICE = "expensive 贵, cheap 便宜"
_CLEANNESS = "clean 干净, dirty 脏"
# Measure word, the nouns it counts and the adjectives that suit them.
ANIMALS = [
    ("只", PETS + phrases("bird 鸟, duck 鸭子"), phrases(f"{_SIZE}, cute 可爱")),
    ("匹", phrases("horse 马"), phrases("tall 高, beautiful 漂亮")),
    ("头", phrases("cow 牛, pig 猪"), phrases(f"{_SIZE}, heavy 重")),
]
BELONGINGS = [
    ("本", phrases("book 书"), phrases(f"{_PRICE}, interesting 有意思, useful 有用")),
    ("支", phrases("pen 钢笔, pencil 铅笔"), phrases(f"{_PRICE}, long 长, short 短")),
    ("辆", phrases("car 汽车, bike 自行车"), phrases(f"{_PRICE}, new 新, beautiful 漂亮")),
    ("台", phrases("computer 电脑"), phrases(f"{_PRICE}, new 新, heavy 重")),
    ("部", phrases("phone 手机"), phrases(f"{_PRICE}, new 新, small 小")),
    ("张", phrases("table 桌子, bed 床"), phrases(f"{_SIZE}, heavy 重, long 长")),
    ("把", phrases("chair 椅子, umbrella 雨伞"), phrases(f"{_SIZE}, {_PRICE}")),
    ("件", phrases("shirt 衬衫, coat 外套"), phrases(f"{_CLEANNESS}, long 长, short 短, beautiful 漂亮")),
    ("个", phrases("cup 杯子, bag 包"), phrases(f"{_SIZE}, {_CLEANNESS}")),
    ("块", phrases("watch 手表"), phrases(f"{_PRICE}, beautiful 漂亮")),
]
FRUIT_AND_EGGS = phrases("apple 苹果, orange 橙子, egg 鸡蛋")
NUMBERS = phrases("two 两, three 三, four 四, five 五, six 六")
HOURS = NUMBERS + phrases("seven 七, eight 八, nine 九, ten 十")
DEMONSTRATIVES = phrases("this 这, that 那")
OWNERS = phrases("my 我的, your 你的, his 他的, her 她的, our 我们的, their 他们的")
COLORS = phrases("red 红色, blue 蓝色, black 黑色, white 白色, green 绿色")
COLORED_THINGS = phrases("car 汽车, bike 自行车, coat 外套, bag 包, umbrella 雨伞")
STATES = phrases("busy 忙, tired 累, happy 高兴, hungry 饿")
TRAITS = phrases("tall 高, smart 聪明, young 年轻")
COMPARATIVES = phrases("taller 高, busier 忙, smarter 聪明, younger 年轻")
SIZE_COMPARATIVES = phrases("bigger 大, smaller 小, heavier 重")
WEATHER = phrases("hot 热, cold 冷")

SMALL_THINGS = phrases("book 书, pen 钢笔, phone 手机, key 钥匙, watch 手表, cat 猫")
SPOTS = phrases("""on the table 桌子上, under the table 桌子下面, on the bed 床上, under the bed 床下面,
    on the chair 椅子上, in the box 箱子里, in the room 房间里, in the kitchen 厨房里""")
CITIES = phrases("Beijing 北京, Shanghai 上海, London 伦敦, Paris 巴黎")
CITIES_AND_COUNTRIES = CITIES + phrases("China 中国, Japan 日本, France 法国")
BUILDINGS = the(phrases("park 公园, library 图书馆, hospital 医院, bank 银行, store 商店, airport 机场"))
WHEREABOUTS = phrases("""at home 家, at school 学校, in the park 公园, in the library 图书馆,
    at the bank 银行, at the airport 机场, in the kitchen 厨房, in the office 办公室""")
PAST_TIMES = phrases("yesterday 昨天, last week 上周, on Monday 星期一, on Friday 星期五")
FUTURE_TIMES = phrases("tomorrow 明天, next week 下周, on Saturday 星期六, on Sunday 星期天")

FOODS = phrases("rice 米饭, noodles 面条, bread 面包, beef 牛肉, dumplings 饺子, fruit 水果")
DRINKS = phrases("tea 茶, coffee 咖啡, milk 牛奶, water 水, beer 啤酒, juice 果汁")
EATING_AND_DRINKING = [Phrase(f"eat {food.en}", f"吃{food.zh}") for food in FOODS] + [
    Phrase(f"drink {drink.en}", f"喝{drink.zh}") for drink in DRINKS
]
SKILLS = phrases("""swim 游泳, sing 唱歌, dance 跳舞, cook 做饭, drive 开车, draw 画画,
    play football 踢足球, play basketball 打篮球, play the piano 弹钢琴""")
LANGUAGES = phrases("speak Chinese 说中文, speak English 说英语")
PASTIMES = SKILLS + phrases("""read 看书, run 跑步, watch TV 看电视, listen to music 听音乐,
    study Chinese 学中文, study English 学英语""")
REQUESTS = phrases("""open the door 开门, close the door 关门, open the window 打开窗户,
    close the window 关上窗户, sit here 坐在这里, sit there 坐在那里, wait here 在这里等,
    wait there 在那里等, come here 到这里来, open the box 打开箱子""")
GREETINGS = phrases("""hello 你好, good morning 早上好, good evening 晚上好, good night 晚安,
    goodbye 再见, thank you 谢谢你, sorry 对不起, see you tomorrow 明天见, happy birthday 生日快乐""")


def progressive(verb_phrase: str) -> str:
    verb, space, rest = verb_phrase.partition(" ")
    stem = verb + verb[-1] if verb in ("swim", "run") else verb.removesuffix("e")
    return f"{stem}ing{space}{rest}"
