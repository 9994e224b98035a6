// How well an operator's name fits what someone has typed.

/** @param {string | undefined} text */
export const fold = (text) =>
  (text ?? "")
    .toLowerCase()
    .replace(/[^\p{L}\d]/gu, "")
    .replaceAll("attention", "attn");

/**
 * An aclnn call is usually named after the operator that it launches.
 * @param {string} phrase
 */
export const bare = (phrase) =>
  phrase.trim().replace(/^(aclnn_?(inplace)?|\/?tiling\/)(?=.)|GetWorkspaceSize$/gi, "");

/** @param {string} name */
const unversioned = (name) => name.replace(/v\d+$/, "");

/**
 * Gives the rank of a name and its subjects for a phrase: 0 is the best, and -1 is no match.
 * @param {string} phrase
 * @returns {(spelling: string, ...subjects: string[]) => number}
 */
export const rankerFor = (phrase) => {
  const wanted = fold(bare(phrase));
  const words = bare(phrase)
    .split(/[\s_]+/)
    .map(fold);
  return (spelling, ...subjects) => {
    const name = fold(spelling);
    const about = [name, ...subjects.map(fold)].join(" ");
    const tests = [
      name === wanted,
      unversioned(name) === unversioned(wanted),
      name.startsWith(wanted),
      name.includes(wanted),
      words.every((word) => about.includes(word)),
    ];
    return tests.indexOf(true);
  };
};
