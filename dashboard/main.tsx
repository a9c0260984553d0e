import { render } from "preact";
import "./styles/index.css";

render(<h1>Trimtab</h1>, document.body);
