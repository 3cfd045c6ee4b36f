# Headings and stages. Each entry: [English title, Chinese title, English explanation, Chinese explanation].
tokens:
  - Tokens and ids
  - 词元与编号
  - The text is cut into pieces from a learned vocabulary, and each piece becomes its row number there. ▁ marks a space. A character that the vocabulary lacks is spelled in UTF-8 bytes, so <0x34> is the digit 4. The decoder is given the start symbol and the translation, and must predict the translation and the end symbol.
  - 文本被切成词表中的片段，即词元（token），每个词元用它在词表中的行号表示。▁ 表示空格。词表里没有的字符用 UTF-8 字节表示，比如 <0x34> 就是数字 4。解码器的输入是起始符加译文，要预测的是译文加结束符。
attention:
  - Attention
  - 注意力
  - Each row is a query and each column a key. A cell is the percentage of the row's attention that goes to the column. Hatched cells are masked, and a large table scrolls both ways. Weights show where a head reads, which is not always a word's translation. Throughout this page, the decoder's row “A → B” is the position that reads A and predicts B.
  - 每一行是一个查询，每一列是一个键。格中的数字是该行分给该列的注意力百分比，斜线格表示被掩码遮住；表格较大时可以上下左右滚动。权重说明一个头从哪里读取信息，不一定就是词语的对应关系。本页中解码器的各行都写作“A → B”，表示读入 A、预测 B 的那个位置。
stages:
  - Stage by stage
  - 逐步计算
  - These are the numbers of the layer, head and token that you picked. Each line shows the start of that token's row. Open a stage for its meaning and its matrix. A shape is (sentences, tokens, columns), or (sentences, heads, tokens, columns).
  - 这里的数值属于你选中的层、头和词元。每一步列出该词元所在行的前几个数；展开后可以看到这一步的含义和矩阵。形状为（句数，词元数，列数）或（句数，头数，词元数，列数）。
masks:
  - Masks
  - 掩码
  - A mask is added to the scores before the softmax. Where it is minus infinity (-1e9 in the code), the weight is exactly 0.
  - 掩码在 softmax 之前加到分数上。掩码为负无穷（代码中是 -1e9）的位置，权重恰好为 0。
look_ahead:
  - Look-ahead mask
  - 前瞻掩码（因果掩码）
  - In the decoder, position i must not see a later position, or it could copy the answer.
  - 在解码器中，位置 i 不能看到它后面的位置，否则就能直接抄到答案。
padding:
  - Padding mask
  - 填充掩码
  - A sentence alone has no padding. This is its mask in a batch with a sentence two tokens longer. There is one value for each key, and every query gets the same ones.
  - 单独一个句子不需要填充。假如同一批中另有一句比它多两个词元，它的掩码就是这样。每个键对应一个值，所有查询共用这一行。
sinusoid_table:
  - The position table
  - 位置编码表
  - Row pos is added to the embedding of the token at pos. Column 2i is sin(pos / 10000^(2i/d)) and column 2i+1 is the cosine.
  - 第 pos 行会加到第 pos 个词元的嵌入上。第 2i 列是 sin(pos / 10000^(2i/d))，第 2i+1 列是对应的余弦。
rotary_table:
  - The position table
  - 位置编码表
  - This model adds nothing to the embeddings. In self-attention it turns pair i of a head's Q and K by the angle pos / 10000^(2i/d), where d is the head's width. Each row is a position, with the sine and cosine of each angle.
  - 此模型不在嵌入上加位置编码，而是在自注意力中把每个头的 Q 和 K 的第 i 对分量旋转 pos / 10000^(2i/d) 弧度，d 是头的宽度。每一行是一个位置，列出各角度的正弦和余弦。
candidates:
  - Top candidates at each step
  - 每一步的候选词元
  - The likeliest next tokens, given the source and the tokens so far. The one taken is bold.
  - 给定原文和已生成的词元，概率最高的下一个词元。粗体是实际选用的。
search:
  - The beam's history
  - 束搜索的过程
  - Each column is a step, with the hypotheses that the beam kept and their summed log-probabilities. Orange boxes are finished. The blue path was chosen.
  - 每一列是一步，列出束中保留的候选译文及其对数概率之和。橙色框表示已经结束，蓝色路径是最终选用的。
choice:
  - Why this translation won
  - 为什么选这条译文
  - The search ends with several finished hypotheses. mt weighs each against the others, checks it against the source, and takes one. The same text can appear twice, cut into different tokens.
  - 束搜索结束时会得到多条候选译文。mt 把它们互相比较，再对照原文逐条检查，最后选出一条。同一句译文可能因词元切分不同而出现多次。
score:
  - Score
  - 得分
  - Log-probability ÷ length^penalty. The log-probability is summed over the tokens, and the length counts the end symbol. Without the division, short hypotheses would win too easily. The penalty is the setting decoding.length_penalty.
  - 对数概率 ÷ 长度^长度惩罚。对数概率是各词元之和，长度包含结束符。不除以长度的话，短的译文会占便宜。长度惩罚由 decoding.length_penalty 设置。
weight:
  - Weight
  - 权重
  - The hypothesis's share of the vote. It grows with the score, and shrinks for each source word that seems to have been left out.
  - 这条候选在投票中所占的份额。得分越高，权重越大；每有一个原文的词像是漏译了，权重就降低一些。
expected_chrf:
  - Expected chrF
  - 期望 chrF
  - How much it overlaps with all the hypotheses, in characters and pairs of characters, from 0 to 100 and averaged by weight. Taking the highest is called minimum Bayes risk (MBR) decoding. Placeholders are not counted.
  - 它与所有候选在单字和相邻两字上的重合程度，取值 0 到 100，按权重求平均，不计占位符。选这个值最高的，就叫最小贝叶斯风险（MBR）解码。
faults:
  - Faults
  - 问题
  - What the checks found. Fewer faults beat any score. A misplaced placeholder counts most, then a lost number, name or bracket, then the rest. A number or name that is only miscopied is corrected, and is no fault.
  - 检查发现的问题。问题少的候选优先，不论得分高低。占位符错位最严重，其次是丢失数字、名称或括号，再次是其他问题。数字或名称只是抄错的，会直接改正，不算问题。

encoder_input: [Encoder input, 编码器输入]
encoder_attention: [Encoder self-attention, 编码器自注意力]
encoder_feed_forward: [Encoder feed-forward, 编码器前馈网络]
encoder_output: [Encoder output, 编码器输出]
decoder_input: [Decoder input, 解码器输入]
decoder_attention: [Decoder self-attention, 解码器自注意力]
decoder_cross: [Cross-attention, 交叉注意力]
decoder_feed_forward: [Decoder feed-forward, 解码器前馈网络]
decoder_output: ["Output, largest first", 输出（从大到小）]

embedding:
  - embeddings
  - 词嵌入
  - Each id picks one learned row of the table.
  - 每个编号从嵌入表中取出一行学到的向量。
sinusoid:
  - positions
  - 位置编码
  - Attention alone cannot tell word order, so each position gets a fixed pattern of sines and cosines.
  - 注意力本身分不清词序，所以每个位置都有一组固定的正弦和余弦值。
angles:
  - positions
  - 位置角度
  - Attention alone cannot tell word order. Each position gets these angles, by which self-attention turns its query and key.
  - 注意力本身分不清词序。每个位置都有这样一组角度，自注意力用它们旋转该位置的查询和键。
input:
  - their sum
  - 两者之和
  - One vector now says both which token this is and where it stands.
  - 现在一个向量既表示是哪个词元，也表示它在哪个位置。
norm:
  - norm
  - 层归一化
  - Each token's vector is brought to mean 0 and variance 1, then rescaled by learned weights. The paper does this after the sub-layer; this model does it before.
  - 把每个词元的向量调整为均值 0、方差 1，再用学到的权重缩放。论文在子层之后归一化，此模型在子层之前。
query:
  - queries
  - 查询 Q
  - What each token is looking for. The columns are split among the heads.
  - 每个词元要寻找什么。各列被均分给各个头。
key:
  - keys
  - 键 K
  - What each token can be found by.
  - 每个词元凭什么被找到。
rotated_query:
  - queries
  - 查询 Q
  - What each token is looking for. Each pair of columns is turned by an angle that grows with the position, which is how this model knows word order.
  - 每个词元要寻找什么。每对分量按随位置增大的角度旋转，此模型由此得知词序。
rotated_key:
  - keys
  - 键 K
  - What each token can be found by. Keys are turned like queries, so a score depends on how far apart two tokens are.
  - 每个词元凭什么被找到。键与查询一样旋转，因此分数取决于两个词元的相对距离。
value:
  - values
  - 值 V
  - What each token hands over to those that attend to it.
  - 每个词元被关注时提供的内容。
scores:
  - scaled scores
  - 缩放后的分数
  - How well each query matches each key. Dividing by the root of the head's width keeps the softmax from saturating.
  - 每个查询与每个键的匹配程度。除以头宽度的平方根，可以避免 softmax 饱和。
mask:
  - mask
  - 掩码
  - Hides padding, and in the decoder's self-attention, later tokens.
  - 遮住填充；在解码器的自注意力中，还遮住后面的词元。
softmax:
  - weights
  - 注意力权重
  - The softmax turns each row of scores into weights that sum to 1.
  - softmax 把每一行分数变成总和为 1 的权重。
gathered:
  - weighted sum
  - 加权求和
  - Each token takes the average of the values, by its weights.
  - 每个词元按自己的权重对各个值求加权平均。
joined:
  - heads joined
  - 多头拼接
  - The heads' results are laid side by side and mixed by one more matrix.
  - 把各个头的结果拼接起来，再用一个矩阵混合。
add:
  - add
  - 残差连接
  - The sub-layer's result is added to its input, so a layer only has to learn a change.
  - 把子层的结果加到它的输入上，这样每层只需学习变化量。
add_and_norm:
  - add and norm
  - 残差连接与归一化
  - The sub-layer's result is added to its input. Each token's vector is then brought to mean 0 and variance 1, and rescaled by learned weights.
  - 把子层的结果加到它的输入上，再把每个词元的向量调整为均值 0、方差 1，并用学到的权重缩放。
expand:
  - expand
  - 升维
  - Each token, by itself, goes through a wider layer and a non-linear function.
  - 每个词元各自经过一个更宽的线性层和非线性函数。
contract:
  - contract
  - 降维
  - A second matrix brings it back to the model's width.
  - 第二个矩阵把它变回模型的宽度。
memory:
  - memory
  - 编码结果 memory
  - The last encoder layer's result. Every decoder layer makes its cross-attention keys and values from it.
  - 编码器最后一层的结果。每个解码器层都用它生成交叉注意力的键和值。
logits:
  - logits
  - 输出分数
  - From the last decoder layer, a score for each token of the vocabulary to come next.
  - 由解码器最后一层的结果，为词表中的每个词元算出它作为下一个词元的分数。
probabilities:
  - probabilities
  - 概率
  - The softmax turns each row of logits into probabilities that sum to 1.
  - softmax 把每一行分数变成总和为 1 的概率。
