// Sets the theme before the first paint, so it is a classic script. Until the user chooses, the system's holds.
(() => {
  const system = matchMedia('(prefers-color-scheme: dark)');
  const systemTheme = () => (system.matches ? 'dark' : 'light');
  const {dataset} = document.documentElement;

  /** @param {string} theme */
  function apply(theme) {
    dataset.theme = theme;
    dispatchEvent(new Event('themechange'));
  }

  function chosenTheme() {
    try {
      return localStorage.getItem('roost.theme');
    } catch {
      return null;
    }
  }

  function toggle() {
    const theme = dataset.theme === 'dark' ? 'light' : 'dark';
    apply(theme);
    try {
      if (theme === systemTheme()) localStorage.removeItem('roost.theme');
      else localStorage.setItem('roost.theme', theme);
    } catch {
      // The browser keeps no storage for this site, so the choice lasts as long as the page.
    }
  }

  apply(chosenTheme() ?? systemTheme());
  system.addEventListener('change', () => apply(chosenTheme() ?? systemTheme()));
  addEventListener('DOMContentLoaded', () => document.getElementById('theme')?.addEventListener('click', toggle));
})();
